// Zoom, search and tooltips for the flame graph that svg.c writes.
"use strict";

const SVG = "http://www.w3.org/2000/svg";
const HTML = "http://www.w3.org/1999/xhtml";
const picture = document.documentElement;
const margin = Number(picture.dataset.margin);
const labelPadding = Number(picture.dataset.labelPadding);
const characterWidth = Number(picture.dataset.characterWidth);

function add(parent, namespace, tag, attributes = {}) {
  const element = parent.appendChild(document.createElementNS(namespace, tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

// The title goes, or the browser would show it on top of our own tooltip.
function adoptFrame(group) {
  const [title, box, label] = group.children;
  const [depth, start, total] = group.dataset.at.split(" ").map(Number);
  const [name, figures] = title.textContent.split("\n");
  title.remove();
  group.setAttribute("aria-label", name);
  return { group, box, label, name, figures, depth, start, end: start + total };
}

// In pre-order, so also in order of start.
const frames = Array.from(document.getElementById("frames").children, adoptFrame);
const frameOfGroup = new Map(frames.map((frame) => [frame.group, frame]));
const root = frames[0];
let focused = root;

const overlay = add(picture, SVG, "foreignObject", { id: "overlay", width: "100%", height: "100%" });
const controls = add(overlay, HTML, "div", { id: "controls" });
const matched = add(controls, HTML, "span", { id: "matched", role: "status" });
const reset = add(controls, HTML, "button", { id: "reset" });
const search = add(controls, HTML, "input", {
  type: "search",
  placeholder: "Search by text or regex ( / )",
  "aria-label": "Search functions",
});
const tooltip = add(overlay, HTML, "div", { id: "tooltip", role: "tooltip", hidden: "" });
const tooltipName = add(tooltip, HTML, "b");
const tooltipFigures = add(tooltip, HTML, "span");
reset.textContent = "Reset zoom";

function fit(fullName, width) {
  const fits = Math.floor((width - 2 * labelPadding) / characterWidth);
  if (fits < 3) return "";
  // A package path is the first thing to go.
  const name = fullName.length > fits ? fullName.replace(/^[^ (<[]*\/(?=[a-z])/i, "") : fullName;
  // Characters from U+2E80 on, Chinese for one, take two cells.
  let cells = 0;
  let shown = "";
  for (const character of name) {
    cells += character >= "\u2e80" ? 2 : 1;
    if (cells > fits) return shown + "…";
    if (cells < fits) shown += character;
  }
  return name;
}

function place(frame, x, width) {
  frame.box.setAttribute("x", x);
  frame.box.setAttribute("width", width - Math.min(1, width / 4));
  const text = fit(frame.name, width);
  if (!text && !frame.label) return;
  const bottom = frame.box.y.baseVal.value + frame.box.height.baseVal.value;
  frame.label ??= add(frame.group, SVG, "text", { y: bottom - 5 });
  frame.label.setAttribute("x", x + labelPadding);
  frame.label.textContent = text;
}

function layOut() {
  const scale = (picture.clientWidth - 2 * margin) / (focused.end - focused.start);
  for (const frame of frames) {
    const start = Math.max(frame.start, focused.start);
    const end = Math.min(frame.end, focused.end);
    frame.group.style.display = start < end ? "" : "none";
    if (start >= end) continue;
    frame.group.classList.toggle("caller", frame.depth < focused.depth);
    place(frame, margin + (start - focused.start) * scale, (end - start) * scale);
  }
  reset.hidden = focused === root;
}

function zoomTo(frame) {
  focused = frame;
  layOut();
}

// Names are full of brackets and stars, so a query is a pattern only if no name contains it.
function matcher(query) {
  const contains = (name) => name.toLowerCase().includes(query.toLowerCase());
  if (frames.some((frame) => contains(frame.name))) return contains;
  try {
    const pattern = new RegExp(query, "i");
    return (name) => pattern.test(name);
  } catch {
    return contains;
  }
}

function highlight() {
  const query = search.value;
  const matches = matcher(query);
  let sum = 0;
  let countedTo = 0; // a match inside another adds nothing
  for (const frame of frames) {
    const match = query !== "" && frame !== root && matches(frame.name);
    frame.group.classList.toggle("match", match);
    if (match && frame.start >= countedTo) {
      sum += frame.end - frame.start;
      countedTo = frame.end;
    }
  }
  picture.classList.toggle("searching", query !== "");
  const share = `${((100 * sum) / root.end).toFixed(2)}% matched`;
  matched.textContent = query && (sum ? share : "No match");
}

function showTooltip(event) {
  const frame = frameOfGroup.get(event.target.parentNode);
  tooltip.hidden = !frame;
  if (!frame) return;
  tooltipName.textContent = frame.name;
  tooltipFigures.textContent = frame.figures;
  const { left, top, width, height } = picture.getBoundingClientRect();
  const x = Math.min(event.clientX - left + 12, width - tooltip.offsetWidth - margin);
  const below = event.clientY - top + 18;
  const fitsBelow = below + tooltip.offsetHeight <= Math.min(height, innerHeight - top);
  tooltip.style.left = `${Math.max(x, 0)}px`;
  tooltip.style.top = `${fitsBelow ? below : Math.max(below - 28 - tooltip.offsetHeight, 0)}px`;
}

function onKey(event) {
  if (event.key === "Escape" && search.value) {
    search.value = "";
    highlight();
  } else if (event.key === "Escape") {
    zoomTo(root);
  } else if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.focus();
  }
}

picture.addEventListener("click", (event) => {
  const frame = frameOfGroup.get(event.target.parentNode);
  if (frame) zoomTo(frame);
});
picture.addEventListener("mousemove", showTooltip);
picture.addEventListener("mouseleave", () => (tooltip.hidden = true));
reset.addEventListener("click", () => zoomTo(root));
search.addEventListener("input", highlight);
addEventListener("keydown", onKey);
addEventListener("resize", layOut);

picture.classList.add("live");
picture.setAttribute("width", "100%");
layOut();
