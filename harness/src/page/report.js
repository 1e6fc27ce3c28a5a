// A click on a picture enlarges it. Escape, or a click anywhere, closes it.
const enlarged = document.querySelector("#enlarged");
addEventListener("click", ({ target }) => {
  if (enlarged.open) {
    enlarged.close();
  } else if (target.closest(".picture")) {
    enlarged.lastElementChild.replaceChildren(target.closest("figure").cloneNode(true));
    enlarged.showModal();
  }
});
