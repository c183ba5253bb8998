// Zoom, search and keys for flame graphs. Without this they can still be read, and each frame has a title.

const HINT = "Click a frame to zoom. Arrow keys move, Enter zooms, and Escape zooms out.";

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// The frames come in order, each caller before its callees.
function readFrames(graph) {
  const path = [];
  return [...graph.children].map((shape) => {
    const depth = shape.getAttribute("y") / shape.getAttribute("height");
    const [left, width] = ["x", "width"].map((name) => parseFloat(shape.getAttribute(name)));
    const [title, name] = ["title", "text"].map((tag) => shape.querySelector(tag).textContent);
    const times = title.slice(`${name}: `.length);
    const frame = { shape, left, width, name, times, caller: path[depth - 1], callees: [] };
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
  let current = frames[0];
  // The widest first, and the place among them of the one that was last gone to.
  let matches = [];
  let place = -1;

  const button = (text, properties) => element("button", { type: "button", disabled: true, ...properties }, text);
  const search = element("input", { type: "search", placeholder: "Find a function", ariaLabel: "Find a function" });
  const previous = button("‹", { ariaLabel: "Previous match", title: "Previous match (Shift+Enter)" });
  const next = button("›", { ariaLabel: "Next match", title: "Next match (Enter)" });
  const reset = button("Zoom out");
  const [subject, times] = [element("span", { className: "subject" }, HINT), element("b", { className: "times" })];
  const status = element("p", { className: "status", ariaLive: "polite", ariaAtomic: "true" }, subject, times);
  const controls = element("div", { className: "controls" }, search, previous, next, reset, status);
  figure.querySelector(".graph").before(controls);
  graph.setAttribute("role", "tree");
  graph.setAttribute("aria-labelledby", figure.querySelector("figcaption").id);

  function say(first, second = "") {
    if (subject.textContent === first && times.textContent === second) return;
    subject.textContent = first;
    times.textContent = second;
    subject.scrollTop = 0;
    // A long name scrolls, and the keyboard must be able to do that too.
    subject.tabIndex = subject.scrollHeight > subject.clientHeight ? 0 : -1;
  }

  function describe(frame, lead = "") {
    say(`${lead}${frame.name}: `, frame.times);
  }

  // The browser takes a frame that is under the controls to be in view.
  function reveal(frame) {
    const box = frame.shape.querySelector("rect");
    box.scrollIntoView({ block: "nearest" });
    scrollBy(0, Math.min(0, Math.floor(box.getBoundingClientRect().top - controls.getBoundingClientRect().bottom)));
  }

  function select(frame, lead) {
    current.shape.setAttribute("tabindex", -1);
    current.shape.classList.remove("current");
    current = frame;
    frame.shape.setAttribute("tabindex", 0);
    frame.shape.classList.add("current");
    describe(frame, lead);
    reveal(frame);
  }

  function focus(frame) {
    select(frame);
    frame.shape.focus({ preventScroll: true });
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

  function find() {
    const wanted = search.value.trim().toLowerCase();
    matches = frames.filter((frame) => wanted && frame.name.toLowerCase().includes(wanted));
    matches.sort((one, other) => other.width - one.width);
    place = -1;
    previous.disabled = next.disabled = !matches.length;
    graph.classList.toggle("searched", wanted !== "");
    for (const frame of frames) frame.shape.classList.toggle("found", matches.includes(frame));
    if (!wanted) return say(HINT);
    if (!matches.length) return say("No frame matches.");
    const count = matches.length === 1 ? "1 frame matches" : `${matches.length} frames match`;
    const away = matches.filter((frame) => frame.shape.classList.contains("away")).length;
    say(`${count}${away ? `, ${away} outside this zoom` : ""}. Enter goes to each in turn, the widest first.`);
  }

  function goToMatch(backwards) {
    if (backwards) place = (place > 0 ? place : matches.length) - 1;
    else place = (place + 1) % matches.length;
    zoom(matches[place]);
    select(matches[place], `Match ${place + 1} of ${matches.length}. `);
  }

  function enterMatch(event) {
    goToMatch(event.shiftKey);
    current.shape.focus({ preventScroll: true });
  }

  graph.addEventListener("click", (event) => {
    const frame = frameOf(event);
    if (!frame) return;
    zoom(frame);
    focus(frame);
  });
  // Not pointerover, which also comes when the keys scroll the graph under a pointer at rest.
  graph.addEventListener("pointermove", (event) => frameOf(event) && describe(frameOf(event)));
  // Not on the graph itself: a browser lets an SVG element that listens for focus take it.
  figure.addEventListener("focusin", () => current.shape.matches(":focus-visible") && reveal(current));
  graph.addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "Enter" && current === zoomed && current === matches[place]) enterMatch(event);
    else if (event.key === "Enter" || event.key === " ") zoom(current);
    else if (event.key === "Escape") zoom(frames[0]);
    else if (!move(current, event.key)) return;
    event.preventDefault();
  });
  reset.addEventListener("click", () => {
    zoom(frames[0]);
    focus(current);
  });
  previous.addEventListener("click", () => goToMatch(true));
  next.addEventListener("click", () => goToMatch(false));
  search.addEventListener("input", find);
  search.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !matches.length) return;
    event.preventDefault();
    enterMatch(event);
  });
}

// The graphs that the page holds only as pictures.
const waiting = new Set();

async function load(figure) {
  waiting.delete(figure);
  const link = figure.querySelector(".graph a");
  try {
    const reply = await fetch(link.href);
    const graph = new DOMParser().parseFromString(await reply.text(), "text/html").querySelector("svg");
    if (!reply.ok || !graph) throw new Error(reply.statusText);
    link.replaceWith(graph);
  } catch {
    link.firstElementChild.alt = "The flame graph could not be loaded. Close its fold and open it to try again.";
    waiting.add(figure);
    return;
  }
  enliven(figure);
}

function loadUnfolded() {
  [...waiting].filter((figure) => !figure.closest("details:not([open])")).forEach(load);
}

for (const figure of document.querySelectorAll(".flames")) {
  if (figure.querySelector("svg")) enliven(figure);
  else waiting.add(figure);
}
loadUnfolded();
addEventListener("toggle", loadUnfolded, { capture: true });
