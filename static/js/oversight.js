// The search shortcut, printing, and keeping a pasted secret out of a list's address.

document.addEventListener("keydown", (event) => {
  const busy = event.target.closest("input, textarea, select, dialog") || event.ctrlKey || event.metaKey;
  const box = document.getElementById("find");
  if (event.key !== "/" || busy || !box) return;
  event.preventDefault();
  box.select();
});

document.addEventListener("click", (event) => event.target.closest("[data-print]") && print());

// An invalid form is not sent, so only a known name or a fingerprint ever reaches the address bar.
document.addEventListener("input", ({ target }) => {
  if (!target.matches("[data-credential]")) return;
  const typed = target.value.trim().toLowerCase();
  const known = /^((fp_)?[0-9a-f]{16})?$/.test(typed) || [...target.list.options].some(({ value }) => value.toLowerCase() === typed);
  target.setCustomValidity(known ? "" : "Give a fingerprint, or the name of a provider or repository.");
});
