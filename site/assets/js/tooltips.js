// Charts are complete as static SVG. Pointing at one, tapping it or tabbing to it loads Vega, which redraws it
// with each mark's values. The tooltip is our own: Vega's needs inline styles, which the security policy forbids.

// How far from a mark, in pixels, a pointer still means it.
const REACH = 20;
const KEYS = "Arrow keys step through the values, and Escape leaves.";

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const vegaAddress = document.querySelector("script[data-vega]").dataset.vega;
const tooltip = element("div", { className: "tooltip", role: "tooltip", hidden: true });
const spoken = element("div", { className: "spoken", role: "status" });
document.querySelector("main").append(tooltip, spoken);
let shown;

// Vega keeps what it knows of a mark on the mark's element.
const fieldsOf = (mark) => Object.entries(mark.__data__?.tooltip ?? {});

function hide() {
  shown?.classList.remove("shown");
  shown = undefined;
  tooltip.hidden = true;
}

function show(mark, ...footnote) {
  hide();
  shown = mark;
  mark.classList.add("shown");
  const lines = fieldsOf(mark).map(([name, value]) => element("div", {}, element("span", {}, `${name} `), value));
  tooltip.replaceChildren(...lines, ...footnote);
  tooltip.hidden = false;
  const gap = 10;
  const { top, right, bottom } = mark.getBoundingClientRect();
  const above = top - tooltip.offsetHeight - gap;
  const rightmost = document.documentElement.clientWidth - tooltip.offsetWidth - gap;
  tooltip.style.left = `${Math.max(0, Math.min(right + gap, rightmost))}px`;
  tooltip.style.top = `${scrollY + (above > 0 ? above : bottom + gap)}px`;
}

// Gives the marks, in the order of the chart's data.
async function redraw(plot) {
  const [spec] = await Promise.all([fetch(plot.dataset.spec).then((reply) => reply.json()), import(vegaAddress)]);
  const live = element("div", { ariaHidden: "true" });
  await window.vegaEmbed(live, spec, {
    renderer: "svg",
    actions: false,
    defaultStyle: false,
    ast: true, // interprets expressions, where the default would eval them
    tooltip: () => {},
  });
  plot.replaceChildren(live);
  return [...live.querySelectorAll(":is(.mark-symbol, .mark-rect) path")].filter((mark) => fieldsOf(mark).length);
}

// Where marks overlap, the one on top may not be the one that is meant.
function showNearest(marks, { clientX, clientY }) {
  let nearest;
  let least = Infinity;
  for (const mark of marks) {
    const { x, y, width, height } = mark.getBoundingClientRect();
    const [across, down] = [Math.abs(clientX - x - width / 2), Math.abs(clientY - y - height / 2)];
    const distance = Math.hypot(across, down);
    const inReach = distance <= REACH || (across <= width / 2 && down <= height / 2);
    if (inReach && distance < least) [nearest, least] = [mark, distance];
  }
  if (nearest) show(nearest);
  else hide();
}

function stepTo(marks, position, hint = "") {
  const mark = marks[position];
  if (!mark) return;
  const place = `${position + 1} of ${marks.length}. ${hint}`;
  mark.scrollIntoView({ block: "nearest" });
  show(mark, element("span", {}, place));
  spoken.textContent = [...fieldsOf(mark).map((field) => field.join(" ")), place].join("; ");
}

function enliven(plot) {
  let drawn, pointer;
  const wake = () =>
    (drawn ??= redraw(plot).catch(() => {
      drawn = undefined; // offline: the static chart stays, and the next try may work
      return [];
    }));
  // This role has a screen reader pass the arrow keys on.
  Object.assign(plot, { tabIndex: 0, role: "application", ariaRoleDescription: "chart" });

  plot.addEventListener("pointermove", async (event) => {
    // A finger that moves is scrolling.
    if (event.pointerType !== "mouse") return;
    pointer = event;
    const marks = await wake();
    if (pointer === event) showNearest(marks, event);
  });
  plot.addEventListener("pointerleave", () => {
    if (pointer) hide();
    pointer = undefined;
  });
  plot.addEventListener("click", async (event) => showNearest(await wake(), event));
  plot.addEventListener("focus", async () => {
    if (!plot.matches(":focus-visible")) return;
    const marks = await wake();
    if (plot === document.activeElement) stepTo(marks, 0, KEYS);
  });
  plot.addEventListener("blur", hide);
  plot.addEventListener("keydown", async (event) => {
    if (event.key === "Escape") plot.blur();
    const ends = { Home: -Infinity, End: Infinity };
    const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1, ...ends }[event.key];
    if (!step || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const marks = await wake();
    const position = Math.max(0, Math.min(marks.indexOf(shown) + step, marks.length - 1));
    if (plot === document.activeElement) stepTo(marks, position);
  });
}

document.querySelectorAll(".plot").forEach(enliven);
addEventListener("pointerdown", hide);
addEventListener("resize", hide);
addEventListener("keydown", (event) => event.key === "Escape" && hide());
