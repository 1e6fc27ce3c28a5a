// The list of passes, with the findings and the verdicts that come in while the page is open.

import { $, counted, element, present } from "./elements.js";
import { NO_DETAIL, go, link, toPass, withPixelLinks } from "./place.js";
import { getJson } from "./server.js";

const POLL_MS = 1000;

export const passName = ({ number, label }) => `${number} ${label || "(no label)"}`;

export class PassList {
  #passes;
  #pairs;
  #chosen = null;
  #checks = { passes: {}, progress: [0, 0] };
  #findings = null;

  constructor({ passes, comparison }) {
    this.#passes = passes;
    this.#pairs = comparison && new Map(comparison.pairs.map((pair) => [pair.new, pair]));
    const item = (pass) => {
      const properties = pass.leads_to_the_picture ? {} : { className: "aside", title: "The picture does not depend on this pass." };
      return element("li", {}, link(toPass(pass.number), [element("span", {}, passName(pass)), element("small", {})], { ...properties, tabIndex: -1 }));
    };
    $("#list").replaceChildren(element("ul", {}, passes.map(item)));
    $("#list").onkeydown = (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!step) return;
      event.preventDefault();
      this.step(step);
    };
    this.#drawStates();
    // The list shrinks as the notes about it grow. That must not take it from a user who has scrolled elsewhere.
    let wasInView = true;
    $("#list").onscroll = () => (wasInView = !this.#offsetOfChosen());
    new ResizeObserver(() => wasInView && this.#scrollToChosen()).observe($("#list"));
  }

  /** Returns the other capture's pass that this one is paired with, if there is one. */
  oldOf(number) {
    return this.#pairs?.get(number)?.old ?? null;
  }

  verdictOf(number) {
    return this.#checks.passes[number]?.verdict;
  }

  step(by) {
    if (this.#passes[this.#chosen + by]) go(toPass(this.#chosen + by));
  }

  /** Only the chosen pass is a stop for Tab. The arrow keys reach the others. */
  choose(number) {
    if (number === this.#chosen) return;
    const hadFocus = $("#list").contains(document.activeElement);
    this.#chosen = number;
    $("#list ul").childNodes.forEach((item, index) => {
      item.ariaCurrent = index === number ? "true" : null;
      item.firstChild.tabIndex = index === number ? 0 : -1;
    });
    this.#scrollToChosen();
    if (hadFocus) $("#list [aria-current] a").focus();
    this.#drawFindings();
  }

  /** Returns how far the chosen pass lies from the middle of the list, or 0 if it is in view. */
  #offsetOfChosen() {
    const whole = $("#list").getBoundingClientRect();
    const own = $("#list [aria-current]")?.getBoundingClientRect();
    return own && (own.top < whole.top || own.bottom > whole.bottom) ? own.top - whole.top - whole.height / 2 : 0;
  }

  /** `scrollIntoView` would also move the place from which Tab starts. */
  #scrollToChosen() {
    $("#list").scrollTop += this.#offsetOfChosen();
  }

  /** Returns a few words, and their class. */
  #stateOf({ number, cost, size }) {
    const pair = this.#pairs?.get(number);
    if (pair?.has_own_change) return [pair.old === null ? "new" : "changed", "bad"];
    if (pair?.has_other_output) return ["differs", "differs"];
    const { findings = [], verdict } = this.#checks.passes[number] ?? {};
    if (verdict?.wrong) return [`${verdict.wrong} wrong`, "bad"];
    if (findings.length) return [counted(findings.length, "finding"), "bad"];
    if (this.#pairs) return [this.oldOf(number) === null ? "" : "same", ""];
    return [size ? counted(cost.draws, "draw") : counted(cost.dispatches, "dispatch", "dispatches"), ""];
  }

  #drawStates() {
    $("#list").querySelectorAll("small").forEach((state, number) => {
      const [words, className] = this.#stateOf(this.#passes[number]);
      // Writing the same words again would swallow a click that is under way.
      if (state.textContent !== words) Object.assign(state, { textContent: words, className });
    });
  }

  #drawFindings() {
    const { findings = [], verdict } = this.#checks.passes[this.#chosen] ?? {};
    const wrong = verdict?.failure && `${this.#checks.adapter} has ${counted(verdict.wrong, "value")} out of range; ${verdict.failure}`;
    const text = present([wrong, findings]).join("\n\n");
    if (text === this.#findings) return;
    this.#findings = text;
    $("#findings").replaceChildren(...present(withPixelLinks(text, (pixel) => ({ ...NO_DETAIL, texture: null, pixel }))));
  }

  /** `onVerdict` hears when the chosen pass has been judged. */
  async followChecks(onVerdict) {
    const checks = await getJson("checks");
    const wasJudged = this.verdictOf(this.#chosen);
    this.#checks = checks;
    const { adapter, progress: [portable, judged], is_done: isDone, failure } = checks;
    const of = (done) => `${done} of ${this.#passes.length}`;
    const working = adapter ? `Judging on ${adapter}: ${of(judged)}` : `Looking for findings: ${of(portable)}`;
    $("#progress").textContent = failure ?? (isDone ? `Judged on ${adapter ?? "nothing"}.` : working);
    this.#drawStates();
    this.#drawFindings();
    if (!wasJudged && this.verdictOf(this.#chosen)) onVerdict();
    if (!isDone) setTimeout(() => $("nav").hidden || this.followChecks(onVerdict), POLL_MS);
  }
}
