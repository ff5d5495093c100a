// The jump box. Enter opens the first hit, and the arrow keys move among them.
"use strict";

const jump = /** @type {HTMLDialogElement | null} */ (document.getElementById("jump"));

/** @param {Event} event */
function openJump(event) {
  event.preventDefault();
  jump.showModal();
  jump.querySelector("input").select();
}

if (jump) {
  const input = jump.querySelector("input");
  // Enter must not open a hit of what was typed before.
  let answered = "";

  on("click", "[data-jump]", (_, event) => openJump(event));

  document.addEventListener("keydown", (event) => {
    const typing = event.target instanceof Element && event.target.closest("input, select, textarea");
    if (event.key === "/" && !typing && !event.ctrlKey && !event.metaKey) openJump(event);
  });

  jump.addEventListener("click", (event) => event.target === jump && jump.close());

  jump.addEventListener("htmx:afterSwap", (event) => (answered = event.detail.requestConfig.parameters.q));

  jump.addEventListener("submit", (event) => {
    const first = jump.querySelector("a");
    if (!first || answered !== input.value) return;
    event.preventDefault();
    first.click();
  });

  jump.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const stops = [input, ...jump.querySelectorAll("a")];
    stops.at((stops.indexOf(document.activeElement) + step) % stops.length).focus();
  });
}
