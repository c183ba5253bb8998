// Keeps a table's header in view while the page scrolls. "position: sticky" can't reach out of a box that scrolls
// sideways, so a table that fits gives up that box, and the header of one that doesn't is moved from here.

const wide = new Set();

function follow() {
  for (const table of wide) {
    const { top, height } = table.getBoundingClientRect();
    table.tHead.style.setProperty("--drop", `${Math.max(0, Math.min(-top, height - table.tHead.offsetHeight))}px`);
  }
}

const sizes = new ResizeObserver((changes) => {
  for (const { target } of changes) {
    const box = target.closest(".scroll");
    const table = box.firstElementChild;
    const fits = table.offsetWidth <= box.clientWidth;
    box.classList.toggle("fits", fits);
    if (fits) wide.delete(table);
    else wide.add(table);
  }
  follow();
});

for (const each of document.querySelectorAll(".scroll, .scroll > table")) sizes.observe(each);
addEventListener("scroll", follow, { passive: true });
