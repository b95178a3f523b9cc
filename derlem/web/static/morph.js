// Updates a DOM tree in place, so that focus, selection, scrolling and a pressed button stay on their elements.

// A form is identified by its action. A focused button can then never become that of another job.
const getKey = (node) => [node.nodeName, node.getAttribute?.("id"), node.getAttribute?.("action")].join(" ");
const USER_STATE_ATTRIBUTES = new Set(["open", "aria-busy"]);

function updateAttributes(element, updated) {
  for (const name of new Set([...element.getAttributeNames(), ...updated.getAttributeNames()])) {
    const value = updated.getAttribute(name);
    if (USER_STATE_ATTRIBUTES.has(name) || value === element.getAttribute(name)) continue;
    if (value === null) element.removeAttribute(name);
    else element.setAttribute(name, value);
  }
}

export function morphNode(node, updated) {
  if (node.isEqualNode(updated)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) {
    node.nodeValue = updated.nodeValue;
    return;
  }
  updateAttributes(node, updated);
  const unmatched = Map.groupBy([...node.childNodes], getKey);
  const children = [...updated.childNodes].map((updatedChild) => {
    const child = unmatched.get(getKey(updatedChild))?.shift();
    if (child) morphNode(child, updatedChild);
    return child ?? updatedChild;
  });
  for (const child of [...unmatched.values()].flat()) child.remove();
  // Moving an element would take its focus away, so the others move around the one that has it.
  const focusedIndex = children.findIndex((child) => child.contains(document.activeElement));
  let nextNode = node.firstChild;
  for (const [index, child] of children.entries()) {
    if (child === nextNode || index === focusedIndex) nextNode = child.nextSibling;
    else node.insertBefore(child, nextNode);
  }
}
