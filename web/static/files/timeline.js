// Dragging and arrow keys on the timeline. Without them, its gaps and bars are plain links.
"use strict";

(() => {
  const scroller = document.querySelector(".tl-scroll");
  if (!scroller) return;
  const tip = document.getElementById("tl-tip");
  const dialog = /** @type {HTMLDialogElement} */ (document.getElementById("tl-extend"));

  // Time, in seconds since 1970 and in the reader's zone, which may not be the browser's.

  /** @param {"from" | "to" | "now" | "step"} name */
  const axis = (name) => Number(scroller.querySelector(".tl").dataset[name]);
  const timeZone = scroller.querySelector(".tl").dataset.timezone;
  const wall = new Intl.DateTimeFormat("sv-SE", { timeZone, dateStyle: "short", timeStyle: "short" });
  const spoken = new Intl.DateTimeFormat("en-GB", { timeZone, weekday: "short", day: "numeric", month: "short", hour: "2-digit", minute: "2-digit", timeZoneName: "short" });

  /** @param {number} time @returns {string} as the booking form takes it */
  const local = (time) => wall.format(time * 1000).replace(" ", "T");

  /** @param {number} time @returns {number} the nearest whole step on the reader's clock */
  function snap(time) {
    const offset = Date.parse(local(time) + "Z") / 1000 - Math.floor(time / 60) * 60;
    return Math.round((time + offset) / axis("step")) * axis("step") - offset;
  }

  /** @param {number} seconds @returns {string} such as "1d 2h 30m", in whole minutes */
  function duration(seconds) {
    const minutes = Math.floor(seconds / 60);
    return [[Math.floor(minutes / 1440), "d"], [Math.floor(minutes / 60) % 24, "h"], [minutes % 60, "m"]]
      .filter(([n]) => n > 0).map((term) => term.join("")).join(" ");
  }

  /** @param {number} value @param {number} low @param {number} high */
  const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

  /** @param {number} time @returns {number} from 0 to 1 */
  const place = (time) => (time - axis("from")) / (axis("to") - axis("from"));

  /** @param {Element} plot @param {number} x in the viewport */
  function timeAt(plot, x) {
    const box = plot.getBoundingClientRect();
    return axis("from") + clamp((x - box.left) / box.width, 0, 1) * (axis("to") - axis("from"));
  }

  // A proposal is a new booking or a later end, which is shown while it is made.

  /**
   * @typedef {object} Proposal
   * @property {Element} plot
   * @property {number} from
   * @property {number} to
   * @property {number} top from 0 to 1 of the plot's height
   * @property {number} height likewise
   * @property {string} text
   * @property {() => void} send
   */

  /** @type {Proposal | null} */
  let proposal = null;
  const ghost = document.createElementNS("http://www.w3.org/2000/svg", "rect");
  ghost.classList.add("tl-ghost");

  /** @param {Proposal | null} next */
  function propose(next) {
    proposal = next && next.to - next.from >= 60 ? next : null;
    tip.textContent = proposal?.text ?? "";
    if (!proposal) return ghost.remove();
    const shares = { x: place(next.from), width: place(next.to) - place(next.from), y: next.top, height: next.height };
    for (const [name, share] of Object.entries(shares)) ghost.setAttribute(name, 100 * share + "%");
    next.plot.append(ghost);
    const box = ghost.getBoundingClientRect();
    tip.style.left = clamp(box.left, 8, innerWidth - tip.offsetWidth - 24) + "px";
    tip.style.top = box.top - tip.offsetHeight - 6 + "px";
  }

  /**
   * The booking between two points. On a node it takes the GPUs that they span, and stops at the next bar on any of them.
   * @param {SVGSVGElement} plot
   * @param {PointerEvent} a where the drag began
   * @param {PointerEvent} b
   * @returns {Proposal}
   */
  function booking(plot, a, b) {
    const box = plot.getBoundingClientRect();
    const tracks = Number(plot.dataset.tracks ?? 1);
    const [first, last] = [a, b].map((p) => clamp(Math.floor((tracks * (p.clientY - box.top)) / box.height), 0, tracks - 1)).sort((m, n) => m - n);
    let [from, to] = [a, b].map((p) => snap(timeAt(plot, p.clientX))).sort((m, n) => m - n);
    for (const bar of plot.dataset.tracks ? plot.querySelectorAll(".tl-bar[data-during] rect:first-of-type") : []) {
      const { top, bottom } = bar.getBoundingClientRect();
      if (bottom <= box.top + ((first + 0.4) * box.height) / tracks || top >= box.top + ((last + 0.6) * box.height) / tracks) continue;
      const [start, end] = bar.closest(".tl-bar").dataset.during.split(" ").map(Number);
      if (start > timeAt(plot, a.clientX)) to = Math.min(to, start);
      else from = Math.max(from, Math.ceil(end / 60) * 60);
    }
    const atOnce = from <= axis("now");
    from = Math.max(from, axis("now"));
    const gpus = last - first + 1;
    const url = new URL(plot.dataset.book, location.href);
    url.searchParams.set("gpus", String(gpus));
    url.searchParams.set("duration", duration(to - from).replaceAll(" ", ""));
    if (!atOnce) url.searchParams.set("start", local(from));
    const text = `${gpus} GPU${gpus > 1 ? "s" : ""} for ${duration(to - from)}, from ${atOnce ? "now" : spoken.format(from * 1000)}`;
    return { plot, from, to, top: first / tracks, height: gpus / tracks, text, send: () => location.assign(url) };
  }

  /**
   * @param {SVGAElement} bar
   * @param {number} to its new end
   * @returns {Proposal}
   */
  function extension(bar, to) {
    const plot = bar.closest(".tl-plot");
    const [outer, inner] = [plot, bar.querySelector("rect")].map((e) => e.getBoundingClientRect());
    const from = Number(bar.dataset.during.split(" ")[1]);
    const send = () => {
      const form = dialog.querySelector("form");
      form.action = bar.getAttribute("href") + "/extend";
      form.elements.extend_by.value = to - from + "s";
      form.elements.was.value = bar.dataset.was;
      document.getElementById("tl-question").textContent = `Extend “${bar.querySelector("title").textContent.split("\n")[0]}”?`;
      document.getElementById("tl-answer").textContent = `It will end on ${spoken.format(to * 1000)}, which is ${duration(to - from)} later.`;
      tip.textContent = "";
      dialog.showModal();
    };
    const text = `Until ${spoken.format(to * 1000)} (+${duration(to - from)})`;
    return { plot, from, to, top: (inner.top - outer.top) / outer.height, height: inner.height / outer.height, text, send };
  }

  // The mouse. A finger scrolls, and taps the links.

  /** @type {{start: PointerEvent, moved: boolean, to: (event: PointerEvent) => Proposal} | null} */
  let drag = null;
  let justDragged = false;

  scroller.addEventListener("pointerdown", (start) => {
    if (start.button !== 0 || start.pointerType === "touch") return;
    const bar = start.target.closest(".tl-bar");
    const plot = start.target.closest(".tl-plot");
    if (start.target.matches(".tl-edge")) {
      drag = { start, moved: false, to: (event) => extension(bar, snap(timeAt(plot, event.clientX))) };
    } else if (!bar && plot?.dataset.book) {
      drag = { start, moved: false, to: (event) => booking(plot, start, event) };
    }
  });

  scroller.addEventListener("dragstart", (event) => drag && event.preventDefault());

  addEventListener("pointermove", (event) => {
    if (!drag) return;
    drag.moved ||= Math.abs(event.clientX - drag.start.clientX) > 4;
    if (drag.moved) propose(drag.to(event));
  });

  addEventListener("pointerup", () => {
    if (drag?.moved) proposal?.send();
    justDragged ||= Boolean(drag?.moved);
    drag = null;
    setTimeout(() => (justDragged = false));
  });

  // The end of a drag is no click on the link beneath it.
  scroller.addEventListener("click", (event) => justDragged && event.preventDefault(), true);

  function abandon() {
    justDragged = Boolean(drag?.moved);
    drag = null;
    propose(null);
  }

  addEventListener("pointercancel", abandon);
  addEventListener("pageshow", abandon);
  addEventListener("keydown", (event) => event.key === "Escape" && abandon());
  dialog.addEventListener("close", abandon);
  scroller.addEventListener("focusout", () => drag || dialog.open || propose(null));

  // The keyboard.

  scroller.addEventListener("keydown", (event) => {
    const link = event.target.closest("a");
    const sideways = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const down = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!link || event.altKey || event.ctrlKey || event.metaKey) return;
    if (sideways && event.shiftKey && link.dataset.was) {
      propose(extension(link, snap((proposal?.to ?? Number(link.dataset.during.split(" ")[1])) + sideways * axis("step"))));
    } else if (down) {
      const rows = [...scroller.querySelectorAll(".tl-row")];
      rows[rows.indexOf(link.closest(".tl-row")) + down]?.querySelector("a")?.focus();
    } else if (sideways) {
      const links = [...link.closest(".tl-row").querySelectorAll("a")];
      links[links.indexOf(link) + sideways]?.focus();
    } else if (event.key !== "Enter" || !proposal) {
      return;
    }
    event.preventDefault();
  });

  // On release, so that a key that is held does not answer the question as well.
  scroller.addEventListener("keyup", (event) => event.key === "Enter" && proposal?.send());

  // Refreshing, and opening a node in place.

  for (const type of ["htmx:beforeRequest", "htmx:beforeSwap"]) {
    scroller.addEventListener(type, (event) => (drag || proposal) && event.preventDefault());
  }

  const scrollKey = "berth-timeline-scroll";

  scroller.addEventListener("click", (event) => {
    const toggle = event.target.closest("[data-toggle]");
    if (toggle) sessionStorage.setItem(scrollKey, JSON.stringify([toggle.dataset.toggle, toggle.getBoundingClientRect().top, scroller.scrollLeft]));
  });

  /** @type {[name: string, top: number, left: number] | null} */
  const kept = JSON.parse(sessionStorage.getItem(scrollKey));
  sessionStorage.removeItem(scrollKey);
  const toggled = [...scroller.querySelectorAll("[data-toggle]")].find((e) => e.dataset.toggle === kept?.[0]);
  const now = scroller.querySelector(".tl-now");
  if (toggled) {
    scroller.scrollTo(kept[2], toggled.getBoundingClientRect().top - kept[1]);
    toggled.focus();
  } else if (now) {
    scroller.scrollLeft = now.getBoundingClientRect().left - scroller.getBoundingClientRect().left - scroller.clientWidth / 2;
  }
})();
