"use strict";

const main = document.querySelector("main");

// A one-time code travels in the fragment, which no server or proxy logs.
function redeemLink(form) {
  const code = location.hash.slice(1);
  if (!code) return;
  history.replaceState(null, "", location.pathname);
  form.elements.code.value = code;
  form.submit();
}

// The digits leave the document, so that nothing can bring them back.
function hideLater(panel) {
  const secret = panel.querySelector("[data-secret]");
  const left = secret.querySelector("progress");
  const deadline = Date.now() + panel.dataset.seconds * 1000;
  const timer = setInterval(() => {
    left.value = Math.max(0, deadline - Date.now()) / 1000;
    if (left.value === 0) hide();
  }, 250);
  function hide() {
    clearInterval(timer);
    secret.replaceChildren();
    secret.remove();
    panel.querySelector("#pin-hidden").hidden = false;
  }
  document.addEventListener("visibilitychange", () => document.hidden && hide());
  addEventListener("pagehide", hide);
  panel.querySelector("#hide").addEventListener("click", (event) => {
    event.preventDefault();
    hide();
    panel.focus();
  });
  panel.focus();
}

// While work runs, only its progress is replaced. At the end the whole page is,
// unless someone has begun to fill in a form.
async function follow() {
  let typing = false;
  main.addEventListener("input", () => (typing = true));
  const announcer = document.createElement("p");
  announcer.className = "unseen";
  announcer.role = "status";
  document.body.append(announcer);
  for (let pause = 400; ; pause = Math.min(pause * 1.4, 5000)) {
    await new Promise((resume) => setTimeout(resume, pause));
    let reply, text;
    try {
      reply = await fetch(main.dataset.here);
      text = await reply.text();
    } catch {
      continue; // The server may be restarting, and the work outlives that.
    }
    if (reply.status >= 500) continue;
    const fresh = new DOMParser().parseFromString(text, "text/html").querySelector("main");
    const progress = fresh?.querySelector("#live");
    if (!progress) return location.assign(main.dataset.here);
    const shown = main.querySelector("#live");
    const ended = !("live" in fresh.dataset);
    if (progress.dataset.state !== shown.dataset.state) announcer.textContent = progress.dataset.state;
    if (ended && !typing) main.replaceChildren(...main.querySelectorAll("#notice, #problem"), ...fresh.children);
    else if (!progress.isEqualNode(shown)) shown.replaceWith(progress);
    if (ended) return delete main.dataset.live;
  }
}

// A double click must not reveal or rotate twice.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post" || "download" in form.dataset) return;
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = "true";
  setTimeout(() => (form.ariaBusy = null), 5000);
});

// A reload then fetches the page, where it would send its form again.
if (main.dataset.here) history.replaceState(null, "", main.dataset.here + location.hash);

const link = document.querySelector("form#link");
if (link) {
  redeemLink(link);
  addEventListener("hashchange", () => redeemLink(link));
}
const revealed = document.querySelector("#revealed");
if (revealed) hideLater(revealed);
if ("live" in main.dataset) follow();
