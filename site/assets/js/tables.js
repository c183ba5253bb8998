// Fits each table to the screen or says that it scrolls, and keeps its header in view while the page scrolls.
// "position: sticky" can't reach out of a box that scrolls sideways, so a table that fits gives up that box, and the
// header of one that doesn't is moved from here.

const boxes = [...document.querySelectorAll(".scroll")];
const wide = new Set();

function follow() {
  const covered = document.querySelector(".retraction")?.offsetHeight ?? 0;
  for (const table of wide) {
    const { top, height } = table.getBoundingClientRect();
    const drop = Math.min(covered - top, height - table.tHead.offsetHeight);
    table.tHead.style.setProperty("--drop", `${Math.max(0, drop)}px`);
  }
}

const overflows = (box) => box.firstElementChild.offsetWidth > box.clientWidth;

// Each step is done to all the tables before the next, so that the page is laid out only a few times.
function fit(changed) {
  const places = changed.map((box) => box.scrollLeft);
  for (const box of changed) box.classList.remove("tight");
  const tight = changed.filter(overflows);
  for (const box of tight) box.classList.add("tight");
  // One that must scroll anyway may as well have room.
  const scrolling = new Set(tight.filter(overflows));
  for (const box of changed) {
    const scrolls = scrolling.has(box);
    if (scrolls) box.classList.remove("tight");
    box.classList.toggle("fits", !scrolls);
    box.parentElement.classList.toggle("scrolls", scrolls);
    if (scrolls) wide.add(box.firstElementChild);
    else wide.delete(box.firstElementChild);
  }
  changed.forEach((box, index) => (box.scrollLeft = places[index]));
  follow();
}

// In the next frame, since an observer must not resize what it observes.
const sizes = new ResizeObserver((changes) =>
  requestAnimationFrame(() => fit([...new Set(changes.map(({ target }) => target.closest(".scroll")))])),
);

fit(boxes);
for (const each of document.querySelectorAll(".scroll, .scroll > table")) sizes.observe(each);
addEventListener("scroll", follow, { passive: true });
addEventListener("reveal", () => fit(boxes));
