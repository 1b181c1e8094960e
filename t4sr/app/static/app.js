// What Shiny has no control for: sending files as bytes, the clipboard, and keeping the keyboard's place.
"use strict";

const mostBytes = Number(document.currentScript.dataset.mostBytes);
const byId = (id) => document.getElementById(id);
const say = (text) => (byId("trouble").textContent = text);

history.replaceState(null, "", location.pathname); // a cookie now holds the token

async function send(files) {
  if (!files.length) return;
  if (files.reduce((sum, file) => sum + file.size, 0) > mostBytes) {
    return say(`The files are larger than the limit of ${mostBytes >> 20} MiB.`);
  }
  const body = new FormData();
  files.forEach((file, place) => body.append(`file${place}`, file));
  document.body.classList.add("sending");
  try {
    const answer = await fetch("upload", { method: "POST", body });
    say(answer.ok ? "" : await answer.text());
  } catch {
    say("The files could not be sent. Drop files, and not a folder; and see that the app still runs.");
  }
  document.body.classList.remove("sending");
}

const sendCells = (text) => text.trim() && send([new File([text], "pasted.txt")]);

byId("files").addEventListener("change", async ({ target }) => {
  await send([...target.files]);
  target.value = "";
});
byId("use-pasted").addEventListener("click", () => sendCells(byId("pasted").value));
document.addEventListener("paste", ({ target, clipboardData }) => {
  if (byId("files").offsetParent && target !== byId("pasted")) sendCells(clipboardData.getData("text"));
});
for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", name === "dragover");
    if (name === "drop") send([...event.dataTransfer.files]);
  });
}

document.addEventListener("click", async ({ target }) => {
  if (!target.matches("button.copy")) return;
  await navigator.clipboard.writeText(target.parentElement.querySelector("pre").textContent);
  target.classList.add("copied");
  setTimeout(() => target.classList.remove("copied"), 1500);
});

// A form that is drawn anew has the same ids but for their endings, and keeps the focus and its open parts.
let focused = null;
document.addEventListener("focusin", ({ target }) => (focused = target));
$(document).on("shiny:value", ({ target }) => {
  const stem = target.contains(document.activeElement) && focused?.id.match(/^.*__/)?.[0];
  const wasOpen = target.querySelector(":scope > details")?.open;
  setTimeout(() => {
    if (wasOpen) target.querySelector(":scope > details")?.setAttribute("open", "");
    if (stem && document.activeElement === document.body) {
      target.querySelector(`:is(input, select, textarea, button)[id^="${stem}"]`)?.focus({ preventScroll: true });
    }
  }, 30);
});

document.addEventListener("shown.bs.tab", ({ target }) => {
  if (target.closest("#tab, #screen")) document.querySelector(".work > main").scrollTop = 0;
});

$(document).on("shiny:disconnected", () =>
  say("The page has lost the app. Your project is saved: reload, or start the app again and open its new address."),
);
