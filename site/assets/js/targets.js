// Brings a link's target into view. Not every browser opens the folds around it, and none minds a sticky column.

function reveal() {
  const target = document.querySelector(":target");
  if (!target) return;
  for (let fold; (fold = target.closest("details:not([open])")); ) fold.open = true;
  // A target shows more than it did, so tables.js must fit the tables before its place is known.
  dispatchEvent(new Event("reveal"));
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

// Paper has no folds. page.css does this without a script, but only in newer browsers.
addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("details:not([open])");
  for (const fold of closed) fold.open = true;
  addEventListener("afterprint", () => closed.forEach((fold) => (fold.open = false)), { once: true });
});
