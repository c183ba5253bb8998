// Zoom, search and keys for flame graphs. Without this they can still be read, and each frame has a title.

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

// The frames come in order, each caller before its callees.
function readFrames(graph) {
  const path = [];
  return [...graph.children].map((shape) => {
    const depth = shape.getAttribute("y") / shape.getAttribute("height");
    const [left, width] = ["x", "width"].map((name) => parseFloat(shape.getAttribute(name)));
    const [title, name] = ["title", "text"].map((tag) => shape.querySelector(tag).textContent);
    const frame = { shape, left, width, title, name, caller: path[depth - 1], callees: [] };
    frame.caller?.callees.push(frame);
    path[depth] = frame;
    shape.setAttribute("role", "treeitem");
    shape.setAttribute("aria-level", depth + 1);
    shape.setAttribute("tabindex", depth ? -1 : 0);
    return frame;
  });
}

function isWithin(frame, outer) {
  return frame === outer || (frame.caller !== undefined && isWithin(frame.caller, outer));
}

function enliven(figure) {
  const graph = figure.querySelector("svg");
  const frames = readFrames(graph);
  const byShape = new Map(frames.map((frame) => [frame.shape, frame]));
  const frameOf = (event) => byShape.get(event.target.closest("svg"));
  let zoomed = frames[0];
  let focused = frames[0];

  const search = element("input", { type: "search", placeholder: "Find a function", ariaLabel: "Find a function" });
  const reset = element("button", { type: "button", textContent: "Zoom out", disabled: true });
  const hint = "Click a frame to zoom. Arrow keys move, Enter zooms, and Escape zooms out.";
  const status = element("p", { className: "status", textContent: hint, ariaLive: "polite" });
  const controls = element("div", { className: "controls" });
  controls.append(search, reset, status);
  figure.querySelector(".graph").before(controls);
  graph.setAttribute("role", "tree");
  graph.setAttribute("aria-labelledby", figure.querySelector("figcaption").id);

  function focus(frame) {
    focused.shape.setAttribute("tabindex", -1);
    focused = frame;
    frame.shape.setAttribute("tabindex", 0);
    frame.shape.focus();
    status.textContent = frame.title;
  }

  function zoom(target) {
    zoomed = target;
    reset.disabled = target === frames[0];
    for (const frame of frames) {
      const inside = isWithin(frame, target);
      const above = !inside && isWithin(target, frame);
      frame.shape.classList.toggle("away", !inside && !above);
      frame.shape.classList.toggle("above", above);
      frame.shape.setAttribute("x", `${inside ? (100 * (frame.left - target.left)) / target.width : 0}%`);
      frame.shape.setAttribute("width", `${inside ? (100 * frame.width) / target.width : 100}%`);
    }
  }

  function move(frame, key) {
    const shown = (each) => isWithin(each, zoomed) || isWithin(zoomed, each);
    const row = frames.filter((each) => shown(each) && each.shape.getAttribute("y") === frame.shape.getAttribute("y"));
    const steps = {
      ArrowUp: frame.caller,
      ArrowDown: frame.callees.find(shown),
      ArrowLeft: row[row.indexOf(frame) - 1],
      ArrowRight: row[row.indexOf(frame) + 1],
    };
    if (key in steps) focus(steps[key] ?? frame);
    return key in steps;
  }

  function matches() {
    const wanted = search.value.trim().toLowerCase();
    return frames.filter((frame) => wanted && frame.name.toLowerCase().includes(wanted));
  }

  graph.addEventListener("click", (event) => {
    const frame = frameOf(event);
    if (!frame) return;
    zoom(frame);
    focus(frame);
  });
  graph.addEventListener("pointerover", (event) => {
    status.textContent = frameOf(event)?.title ?? status.textContent;
  });
  graph.addEventListener("keydown", (event) => {
    if (event.key === "Enter" || event.key === " ") zoom(focused);
    else if (event.key === "Escape") zoom(frames[0]);
    else if (!move(focused, event.key)) return;
    event.preventDefault();
  });
  reset.addEventListener("click", () => {
    zoom(frames[0]);
    focus(focused);
  });
  search.addEventListener("input", () => {
    const found = new Set(matches());
    graph.classList.toggle("searched", search.value.trim() !== "");
    for (const frame of frames) frame.shape.classList.toggle("found", found.has(frame));
    const count = `${found.size} frame${found.size === 1 ? " matches" : "s match"}.`;
    status.textContent = search.value.trim() ? count + (found.size ? " Enter goes to the widest." : "") : hint;
  });
  search.addEventListener("keydown", (event) => {
    const [widest] = matches().sort((one, other) => other.width - one.width);
    if (event.key !== "Enter" || !widest) return;
    event.preventDefault();
    zoom(widest);
    focus(widest);
  });
}

document.querySelectorAll(".flames").forEach(enliven);
