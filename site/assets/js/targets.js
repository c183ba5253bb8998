// Brings a link's target into view. Not every browser opens the folds around it, and none minds a sticky column.

function reveal() {
  const target = document.querySelector(":target");
  if (!target) return;
  for (let fold; (fold = target.closest("details:not([open])")); ) fold.open = true;
  if (target.matches("td")) {
    target.closest(".scroll").style.scrollPaddingLeft = `${target.parentElement.cells[0].offsetWidth}px`;
  }
  target.scrollIntoView();
}

// A reload, or the way back from another page, keeps the reader's place.
if (performance.getEntriesByType("navigation")[0]?.type === "navigate") addEventListener("load", reveal);
addEventListener("hashchange", reveal);
// A second click on a link changes no hash. The timeout lets the browser's own jump go first.
addEventListener("click", (event) => event.target.closest("a")?.href === location.href && setTimeout(reveal));
