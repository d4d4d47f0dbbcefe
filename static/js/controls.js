// Copy buttons, confirmations and keyboard submission.

document.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-copy]");
  if (!button) return;
  await navigator.clipboard.writeText(button.dataset.copy || button.previousElementSibling.textContent);
  button.toggleAttribute("data-copied", true);
  setTimeout(() => button.removeAttribute("data-copied"), 1200);
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.dataset.confirm) return;
  event.preventDefault();
  const part = (name) => document.getElementById(`confirm-${name}`);
  const label = (event.submitter ?? form.querySelector("button")).textContent.trim();
  part("title").textContent = `${label}?`;
  part("text").textContent = form.dataset.confirm;
  part("yes").textContent = label;
  part("note").value = "";
  const dialog = document.getElementById("confirm");
  dialog.returnValue = "";
  dialog.onclose = () => {
    if (dialog.returnValue !== "yes") return;
    const note = { type: "hidden", name: "audit_note", value: part("note").value };
    form.append(Object.assign(document.createElement("input"), note));
    form.submit();
  };
  dialog.showModal();
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.matches("textarea")) {
    event.target.form.querySelector("button.primary")?.click();
  }
});

// On a phone the sections scroll sideways.
const sections = document.querySelector(".sidebar nav");
const current = sections?.querySelector("[aria-current]");
if (current) sections.scrollLeft = current.offsetLeft - (sections.clientWidth - current.offsetWidth) / 2;
