// A link to a table inside a closed fold opens the fold. Not every browser does so by itself.

function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  let fold = target?.closest("details:not([open])");
  if (!fold) return;
  for (; fold; fold = target.closest("details:not([open])")) fold.open = true;
  target.scrollIntoView();
}

reveal(location.hash);
addEventListener("hashchange", () => reveal(location.hash));
