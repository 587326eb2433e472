// Sends forms without leaving the page, so that a refusal loses nothing that was typed.

import { refreshNow } from "./live.js";

const UNREACHABLE = "The server did not answer. Your text is still here: try again.";

/** @param {SubmitEvent} event */
export async function submit(event) {
  const form = event.target;
  if (!(form instanceof HTMLFormElement)) return;
  event.preventDefault();
  const fields = new URLSearchParams();
  for (const [name, value] of new FormData(form, event.submitter)) {
    if (typeof value === "string" && (value || form.method === "post")) fields.append(name, value);
  }
  if (form.method === "get") {
    location.assign(Object.assign(new URL(form.action), { search: fields.toString() }));
    return;
  }
  if (form.ariaBusy || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  form.ariaBusy = "true";
  form.querySelector(".refusal")?.remove();
  const refusal = await send(form, fields).catch(() => UNREACHABLE);
  form.ariaBusy = null;
  if (refusal) {
    const notice = document.createElement("p");
    form.append(Object.assign(notice, { className: "refusal", role: "alert", innerText: refusal }));
  }
}

/**
 * @param {HTMLFormElement} form
 * @param {URLSearchParams} body
 * @returns {Promise<string | undefined>} Why the server refused, if it did.
 */
async function send(form, body) {
  const response = await fetch(form.action, { method: "POST", body });
  const { then } = form.dataset;
  if (!response.ok && !response.redirected) return reasonOf(response);
  if (then === "follow") {
    location.assign(response.url);
  } else if (then === "reload") {
    location.reload();
  } else {
    // The matter is settled, so a draft beside this form is no longer needed either.
    const settled = form.closest(".actions")?.querySelectorAll("form") ?? [form];
    settled.forEach((other) => other.reset());
    refreshNow();
  }
  return undefined;
}

/** @param {Response} response */
async function reasonOf(response) {
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  return page.getElementById("problem")?.textContent ?? `The server answered ${response.status}.`;
}
