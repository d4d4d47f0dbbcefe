// Copy buttons, confirmations and the keyboard.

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
  const button = event.submitter ?? form.querySelector("button");
  const label = button.textContent.trim();
  part("title").textContent = form.dataset.question || `${label}?`;
  part("text").textContent = form.dataset.confirm;
  part("yes").textContent = label;
  part("yes").className = button.matches(".danger") ? "button danger solid" : "button primary";
  part("note").value = "";
  part("note").required = "needsNote" in form.dataset;
  part("need").textContent = part("note").required ? "required" : "optional";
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

document.querySelector('form[method="post"] [aria-invalid="true"]')?.focus();
