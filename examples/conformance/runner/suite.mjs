// Loads modules, tests and cases from a built copy of the suite.

import { resolve } from "node:path";
import { pathToFileURL } from "node:url";

import "../webgpu/gpu.mjs";

export class Suite {
  /** The folder is the one that holds `common`, `webgpu` and `resources`. */
  constructor(folder) {
    this.folder = resolve(folder);
  }

  load(path) {
    return import(pathToFileURL(resolve(this.folder, path)));
  }

  /** Returns the path of each file of tests, such as `["api", "operation", "labels"]`. */
  async files() {
    const { listing } = await this.load("webgpu/listing.js");
    return listing.filter(({ readme }) => readme === undefined).map(({ file }) => file);
  }

  async testsIn(file) {
    const { g: group } = await this.load(`webgpu/${file.join("/")}.spec.js`);
    return [...group.iterate()].filter((test) => !test.isUnimplemented);
  }

  async queryOf(file, { id }) {
    this.queries ??= await this.load("common/internal/query/query.js");
    return new this.queries.TestQuerySingleCase("webgpu", file, id.test, id.params);
  }
}
