// WebGPU's adapter.

import { GPUDevice } from "./device.mjs";
import { GPUUncapturedErrorEvent, errorFrom } from "./errors.mjs";
import { DeviceChannel } from "./object.mjs";

/** The suite holds its attributes to being read-only, so they are getters. */
export class GPUAdapterInfo {
  #description;

  constructor(description) {
    this.#description = description;
  }

  get vendor() { return ""; }
  get architecture() { return ""; }
  get device() { return ""; }
  get description() { return this.#description.description; }
  get subgroupMinSize() { return this.#description.subgroupMinSize; }
  get subgroupMaxSize() { return this.#description.subgroupMaxSize; }
  get isFallbackAdapter() { return false; }
}

export class GPUAdapter {
  #connection;
  #description;
  #isConsumed = false;

  /** The description is the server's answer to `describeAdapter`. */
  constructor(connection, description) {
    this.#connection = connection;
    this.#description = description;
    this.features = new Set(description.features);
    this.limits = { ...description.limits };
    this.info = new GPUAdapterInfo(description);
  }

  async requestDevice(descriptor = {}) {
    const features = this.#deviceFeatures(descriptor.requiredFeatures ?? []);
    const limits = this.#deviceLimits(descriptor.requiredLimits ?? {});
    if (this.#isConsumed) throw new DOMException("an adapter gives only one device", "OperationError");
    this.#isConsumed = true;
    const channel = new DeviceChannel(this.#connection);
    const required = { requiredFeatures: [...features], requiredLimits: limits };
    const { refusal } = await this.#connection.ask({ requestDevice: { id: channel.id, descriptor: required } });
    if (refusal) throw new DOMException(refusal, "OperationError");
    const device = new GPUDevice(channel, descriptor, { features, limits, adapterInfo: new GPUAdapterInfo(this.#description) });
    forwardUncapturedErrors(channel, device);
    return device;
  }

  #deviceFeatures(requiredFeatures) {
    const features = new Set([...requiredFeatures, "core-features-and-limits"]);
    for (const name of features) {
      if (!this.features.has(name)) throw new TypeError(`the adapter lacks ${name}`);
    }
    return features;
  }

  /** A device has the better of each default limit and the one that was asked for. */
  #deviceLimits(requiredLimits) {
    const limits = { ...this.#description.defaultLimits };
    for (const [name, value] of Object.entries(requiredLimits)) {
      if (value === undefined) continue;
      if (!Number.isSafeInteger(value) || value < 0) throw new TypeError(`${name} is out of range`);
      const isAlignment = name.startsWith("min");
      const isPossible = isAlignment ? value < 2 ** 32 && Number.isInteger(Math.log2(value)) : value <= this.limits[name];
      if (!(name in limits && isPossible)) throw new DOMException(`${name} cannot be ${value}`, "OperationError");
      limits[name] = isAlignment ? Math.min(limits[name], value) : Math.max(limits[name], value);
    }
    return limits;
  }
}

function forwardUncapturedErrors(channel, device) {
  const forward = (error) => device.dispatchEvent(new GPUUncapturedErrorEvent("uncapturederror", { error: errorFrom(error) }));
  const event = `uncapturederror ${channel.id}`;
  channel.connection.on(event, forward);
  device.lost.then(() => channel.connection.off(event, forward));
}
