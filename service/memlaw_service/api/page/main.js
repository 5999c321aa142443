// The page: state.js holds the one state, derived.js keeps all else in step with it, and each import below adds its part.

import "./buttons.js";
import { refresh, view } from "./derived.js";
import { byId } from "./dom.js";
import { hasFile } from "./file.js";
import { showProblems } from "./problems.js";
import { askForKeyIfNeeded } from "./service.js";
import { readAddress, showState, state } from "./state.js";
import { hasColumns, hasMembers } from "./table.js";

/** An element with `data-when` is shown if one of its words holds, and a card of results if it has one. */
function showParts() {
  const ofTable = { table: true, file: hasFile(), columns: hasColumns(), members: hasMembers() };
  const holds = state.from === "law" ? { law: true, [state.kind]: true } : ofTable;
  for (const part of document.querySelectorAll("[data-when]")) part.hidden = !part.dataset.when.split(" ").some((word) => holds[word]);
  for (const card of document.querySelectorAll("section")) card.hidden = !card.querySelector(".result:not([hidden])");
}

view(showState);
view(showParts);
showProblems();

byId("question").onsubmit = (event) => event.preventDefault();
// Enter need not wait for the pause.
byId("question").addEventListener("keydown", ({ key }) => key === "Enter" && refresh());
askForKeyIfNeeded();
readAddress(location.href);
