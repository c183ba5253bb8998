// Charts are complete as static SVG. Pointing at one, or tapping it, loads Vega and redraws it with tooltips.

const vegaAddress = document.querySelector("script[data-vega]").dataset.vega;
const tooltip = Object.assign(document.createElement("div"), { className: "tooltip", role: "tooltip", hidden: true });
document.querySelector("main").append(tooltip);

// Our own, because Vega's needs inline styles, which the content security policy forbids.
function showTooltip(_handler, event, _item, fields) {
  tooltip.hidden = !fields;
  if (!fields) return;
  tooltip.replaceChildren(
    ...Object.entries(fields).map(([name, value]) => {
      const line = document.createElement("div");
      line.append(Object.assign(document.createElement("span"), { textContent: `${name} ` }), String(value));
      return line;
    }),
  );
  const gap = 12;
  const above = event.clientY - tooltip.offsetHeight - gap;
  const rightmost = document.documentElement.clientWidth - tooltip.offsetWidth - gap / 2;
  tooltip.style.left = `${Math.max(0, Math.min(event.clientX + gap, rightmost))}px`;
  tooltip.style.top = `${above > 0 ? above : event.clientY + gap}px`;
}

async function redraw(plot) {
  const [spec] = await Promise.all([fetch(plot.dataset.spec).then((reply) => reply.json()), import(vegaAddress)]);
  const live = document.createElement("div");
  await window.vegaEmbed(live, spec, {
    renderer: "svg",
    actions: false,
    defaultStyle: false,
    ast: true, // interprets expressions, where the default would eval them
    tooltip: showTooltip,
  });
  plot.replaceChildren(live);
}

function pointAt({ clientX, clientY }) {
  const move = new PointerEvent("pointermove", { clientX, clientY, bubbles: true });
  document.elementFromPoint(clientX, clientY)?.dispatchEvent(move);
}

for (const plot of document.querySelectorAll(".plot")) {
  let drawn, pointer;
  const wake = () =>
    (drawn ??= redraw(plot).then(
      () => pointer && pointAt(pointer),
      () => (drawn = undefined), // offline: the static chart stays, and the next try may work
    ));
  plot.addEventListener("pointermove", (event) => {
    // A finger that moves is scrolling.
    if (event.pointerType !== "mouse") return;
    pointer = event;
    wake();
  });
  plot.addEventListener("pointerleave", () => (pointer = undefined));
  plot.addEventListener("click", (event) => wake().then(() => pointAt(event)));
}

for (const dismissal of ["scroll", "pointerdown", "keydown"]) {
  addEventListener(dismissal, () => (tooltip.hidden = true), { passive: true });
}
