// The weights are Sphinx's own. Among pages that merely hold the words, those that teach come first.
var Scorer = {
  score: ([page, _title, _anchor, _description, score]) => {
    const isForLookUp = /^(reference|architecture|changelog|functions|classes|commands|gallery|index|speed)/;
    return isForLookUp.test(page) ? score - 2 : score;
  },
  objNameMatch: 11,
  objPartialMatch: 6,
  objPrio: { 0: 15, 1: 5, 2: -5 },
  objPrioDefault: 0,
  title: 15,
  partialTitle: 7,
  term: 5,
  partialTerm: 2,
};
