// Makes a field with data-suggestions a combobox. A datalist would hide the matches that differ in Turkish letters.
const DEBOUNCE_MILLISECONDS = 120;

class Picker {
  #field;
  #list = Object.assign(document.createElement("ul"), { className: "suggestions", role: "listbox", tabIndex: -1, hidden: true });
  #activeIndex = -1;
  #controller;

  constructor(field) {
    this.#field = field;
    this.#list.id = `${field.id}-suggestions`;
    this.#list.ariaLabel = "Suggestions";
    Object.assign(field, { role: "combobox", ariaAutoComplete: "list", ariaExpanded: "false", autocomplete: "off" });
    field.setAttribute("aria-controls", this.#list.id);
    field.after(this.#list);
    field.addEventListener("input", () => this.#open());
    field.addEventListener("click", () => this.#open());
    field.addEventListener("blur", () => this.#close());
    field.addEventListener("keydown", (event) => this.#handleKey(event));
    this.#list.addEventListener("mousedown", (event) => event.preventDefault()); // keeps the focus in the field
    this.#list.addEventListener("click", (event) => this.#select(event.target.closest("[data-value]")));
  }

  // A textarea has one value on each line.
  #getLineRange() {
    const { value, selectionStart } = this.#field;
    return [value.slice(0, selectionStart).lastIndexOf("\n") + 1, `${value}\n`.indexOf("\n", selectionStart)];
  }

  // `{name}` in the URL stands for the value of the form's field of that name.
  #buildUrl() {
    const { dataset, form, value } = this.#field;
    const path = dataset.suggestions.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(form.elements[name].value));
    const url = new URL(path, location.href);
    url.searchParams.set("q", value.slice(...this.#getLineRange()));
    return url;
  }

  async #open() {
    this.#controller?.abort();
    this.#activate(-1);
    const { signal } = (this.#controller = new AbortController());
    await new Promise((resolve) => setTimeout(resolve, DEBOUNCE_MILLISECONDS));
    try {
      const response = await fetch(this.#buildUrl(), { signal });
      if (response.ok) this.#show(await response.json());
    } catch {
      // A later key has aborted it, or the server is down. The field works without suggestions.
    }
  }

  #show(suggestions) {
    const options = suggestions.map(({ value, label, detail }, index) => {
      const option = Object.assign(document.createElement("li"), { role: "option", id: `${this.#list.id}-${index}` });
      option.dataset.value = value;
      option.append(label, Object.assign(document.createElement("small"), { textContent: detail }));
      return option;
    });
    this.#list.replaceChildren(...options);
    this.#list.hidden = !options.length;
    this.#field.ariaExpanded = String(!this.#list.hidden);
    this.#activate(-1);
  }

  #close() {
    this.#controller?.abort();
    this.#show([]);
  }

  #activate(index) {
    this.#activeIndex = index;
    for (const [optionIndex, option] of [...this.#list.children].entries()) option.ariaSelected = String(optionIndex === index);
    const option = this.#list.children[index];
    option?.scrollIntoView({ block: "nearest" });
    this.#field.setAttribute("aria-activedescendant", option?.id ?? "");
  }

  #select(option) {
    if (!option) return;
    const [start, end] = this.#getLineRange();
    const isLastLine = this.#field.type === "textarea" && end === this.#field.value.length;
    this.#field.setRangeText(option.dataset.value + (isLastLine ? "\n" : ""), start, end, "end");
    this.#close();
  }

  #handleKey(event) {
    const optionCount = this.#list.children.length;
    if (!optionCount) {
      if (event.key === "ArrowDown") this.#open();
      return;
    }
    if (event.key === "ArrowDown") this.#activate((this.#activeIndex + 1) % optionCount);
    else if (event.key === "ArrowUp") this.#activate((Math.max(this.#activeIndex, 0) + optionCount - 1) % optionCount);
    else if (event.key === "Enter" && this.#activeIndex >= 0) this.#select(this.#list.children[this.#activeIndex]);
    else if (event.key === "Escape") this.#close();
    else return;
    event.preventDefault();
  }
}

export function enhancePickers() {
  const enhanced = new WeakSet();
  // A live update may add fields, so each is enhanced when it is first focused.
  function enhanceField(field) {
    if (!field?.dataset?.suggestions || enhanced.has(field)) return;
    enhanced.add(field);
    new Picker(field);
  }
  document.addEventListener("focusin", (event) => enhanceField(event.target));
  enhanceField(document.activeElement);
}
