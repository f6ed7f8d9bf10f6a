// Puts a Python editor in place of each <textarea data-code>. The text area stays the form's field:
// the editor copies every change into it, and takes over any value that a script gives it.
import * as cm from "./codemirror/codemirror.js";

const { tags } = cm;
const COLOURS = cm.HighlightStyle.define([
  { tag: tags.keyword, color: "var(--code-keyword)" },
  { tag: [tags.string, tags.escape], color: "var(--code-string)" },
  { tag: [tags.number, tags.bool, tags.null], color: "var(--code-constant)" },
  { tag: [tags.function(tags.definition(tags.variableName)), tags.definition(tags.className)], color: "var(--code-name)" },
  { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
]);
const THEME = cm.EditorView.theme({
  "&": { maxHeight: "70vh" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { font: "inherit" },
  ".cm-content": { minHeight: "14lh", padding: "8px 0", caretColor: "var(--text)" },
  ".cm-gutters": { borderColor: "var(--border)", background: "var(--bg)", color: "var(--muted)" },
  ".cm-gutter-lint": { width: "1.1em" },
  ".cm-lint-marker": { width: "0.8em", height: "0.8em" },
  ".cm-placeholder": { color: "var(--muted)" },
  "&.cm-focused .cm-matchingBracket": { background: "var(--accent-bg)", outline: "1px solid var(--border-strong)" },
  ".cm-tooltip": { maxWidth: "min(36rem, 80vw)", borderColor: "var(--border-strong)", background: "var(--surface)" },
});

// Left to type over coloured text, a browser carries the colour on as an inline style, which the policy refuses.
function typeOverSelection({ inputType, data }, view) {
  const { from, to, empty } = view.state.selection.main;
  if (inputType !== "insertText" || data === null || empty || view.state.readOnly) return false;
  const isHandled = view.state.facet(cm.EditorView.inputHandler).some((handle) => handle(view, from, to, data));
  if (!isHandled) view.dispatch(view.state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
  return true;
}

function enhance(field) {
  const host = Object.assign(document.createElement("div"), { className: "code-editor" });
  const told = field.parentElement.querySelector("[data-code-problems]");
  const label = field.labels[0];
  const readOnly = field.matches(":disabled");
  const marks = { "aria-label": label.textContent, "aria-description": field.parentElement.querySelector("[data-code-keys]").textContent };
  field.before(host);
  // Only in a shadow root does CodeMirror add its styles in a way that the content security policy allows.
  const root = host.attachShadow({ mode: "open" });
  const view = new cm.EditorView({
    root,
    parent: root,
    doc: field.value,
    extensions: [
      cm.python(),
      cm.syntaxHighlighting(COLOURS),
      THEME,
      cm.lintGutter(),
      cm.lineNumbers(),
      cm.history(),
      cm.highlightSpecialChars({ addSpecialChars: /[\u00a0\u202a-\u202e\u2060-\u2069]/ }),
      cm.bracketMatching(),
      cm.closeBrackets(),
      cm.indentOnInput(),
      // Python refuses a mix, so code that came with tabs goes on with them.
      cm.indentUnit.of(/^\t/m.test(field.value) ? "\t" : "    "),
      cm.placeholder(field.placeholder),
      cm.keymap.of([
        { key: "Mod-Enter", run: () => (field.form.requestSubmit(), true) },
        ...cm.closeBracketsKeymap,
        ...cm.defaultKeymap,
        ...cm.historyKeymap,
        ...(readOnly ? [] : [cm.indentWithTab]),
      ]),
      cm.EditorView.domEventHandlers({ beforeinput: typeOverSelection }),
      cm.EditorState.readOnly.of(readOnly),
      cm.EditorView.contentAttributes.of(marks),
      cm.EditorView.updateListener.of(({ docChanged, state }) => {
        if (!docChanged) return;
        field.value = state.doc.toString();
        field.dispatchEvent(new Event("input", { bubbles: true }));
      }),
    ],
  });
  field.hidden = true;
  // A click on the label, or on an error's link, is meant for the editor.
  field.focus = () => view.focus();
  field.scrollIntoView = (how) => host.scrollIntoView(how);
  label.addEventListener("click", field.focus);

  function takeOver() {
    if (field.value === view.state.doc.toString()) return;
    view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: field.value }, userEvent: "replace" });
  }
  field.addEventListener("input", takeOver);
  // Going back, a browser restores the field after this module has run.
  addEventListener("pageshow", takeOver);

  field.addEventListener("problems", ({ detail: problems }) => {
    const { doc } = view.state;
    const diagnostics = problems.map(({ line, message }) => {
      const { from, to, text } = doc.line(Math.min(Math.max(line, 1), doc.lines));
      return { from: from + text.length - text.trimStart().length, to, message, severity: "error" };
    });
    view.dispatch(cm.setDiagnostics(view.state, diagnostics));
    const words = problems.map(({ line, message }) => `Line ${line}: ${message}`).join("\n");
    if (told.textContent !== words) told.textContent = words;
    // The error of a refused save is about the text as it was then.
    if (words || field.value !== field.defaultValue) told.nextElementSibling.querySelectorAll(".error").forEach((error) => (error.hidden = true));
  });
}

document.querySelectorAll("textarea[data-code]").forEach(enhance);
