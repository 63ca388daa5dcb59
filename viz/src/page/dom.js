// Makes elements. All text goes in as text nodes, so none of it can be markup.
"use strict";

const byId = (id) => document.getElementById(id);

/** What each element that can be selected stands for: a `file` and a `line`, and perhaps a `node` of a `target`. */
const meanings = new WeakMap();

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function classes(...names) {
  return { class: names.filter(Boolean).join(" ") };
}

function meaning(element, what) {
  element.classList.add("selectable");
  meanings.set(element, what);
  return element;
}

function note(text) {
  return html("p", classes("note"), text);
}

/** Rows go in chunks, which the browser lays out only when they are in sight. */
function fillListing(listing, rows) {
  const CHUNK = 100;
  listing.replaceChildren();
  for (let start = 0; start < rows.length; start += CHUNK) {
    const chunk = html("div", classes("chunk"), ...rows.slice(start, start + CHUNK));
    if (start + CHUNK > rows.length) chunk.style.contentVisibility = "visible";
    listing.append(chunk);
  }
}

/** Scrolls a listing to an element, unless that is in sight. */
function scrollWithin(listing, element) {
  const [outer, inner] = [listing.getBoundingClientRect(), element.getBoundingClientRect()];
  if (inner.top < outer.top || inner.bottom > outer.bottom) {
    listing.scrollTop += inner.top - outer.top - Math.max(0, (outer.height - inner.height) / 3);
  }
}
