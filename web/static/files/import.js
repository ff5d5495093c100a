// Sends the import form without leaving its page, so that the chosen file stays, and shows its progress.
"use strict";

{
  const form = document.getElementById("import");
  const result = document.getElementById("import-result");
  const maxBytes = 1e9;
  let sending = false;

  /** @param {string} id of the template to show */
  const show = (id) => result.replaceChildren(document.getElementById(id).content.cloneNode(true));

  /** @param {string} title @param {string} text */
  const tell = (title, text) => {
    show("import-unseen");
    result.querySelector("b").textContent = title;
    result.querySelector("p").textContent = text;
  };

  /** @param {XMLHttpRequest} request */
  const answered = (request) => {
    sending = form.inert = false;
    const answer = request.response?.getElementById("import-result");
    if (answer) result.replaceChildren(...answer.childNodes);
    else tell("The portal gave no result", "Reload the page and preview the file again. Nothing is ever imported twice.");
    const primary = !result.querySelector("button");
    form.querySelector(":scope > div > button").classList.toggle("primary", primary);
    result.focus();
  };

  // A preview must not pass for that of another file, or of other options.
  form.addEventListener("input", () => {
    show("import-unseen");
    form.querySelector(":scope > div > button").classList.add("primary");
  });

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (sending) return;
    if (form.elements.file.files[0].size > maxBytes) return tell("The file is larger than 1 GB", "Split it, or cut it to a shorter period.");
    const request = new XMLHttpRequest();
    request.open("POST", event.submitter?.getAttribute("formaction") ?? form.action);
    request.responseType = "document";
    show("import-progress");
    const bar = result.querySelector("progress");
    request.upload.addEventListener("progress", (sent) => (bar.value = sent.loaded / sent.total));
    request.upload.addEventListener("load", () => {
      bar.removeAttribute("value");
      result.querySelector("h2").textContent = "Matching the rows, and adding up their hours";
    });
    request.addEventListener("loadend", () => answered(request));
    request.send(new FormData(form));
    sending = form.inert = true;
  });
}
