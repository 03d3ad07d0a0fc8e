"""Teaching a classifier on one sheet, a row at a time, from Python or in the browser. Provisional.

`session.py` is the way in. `project.py` keeps the classes (`codebook.py`) and everybody's answers
(`consensus.py`). `asking.py` hands out rows and takes answers, and `sample.py` is the check's
random sample. `worker.py` does all that is slow: it indexes the file's rows (`input_file.py`,
`index.py`), has the model read and learn (`learning.py`, `learner.py`), and labels the whole sheet
(`labelling.py`). `proposing.py` finds classes, `earlier.py` starts from another project, and
`measuring.py` and `reporting.py` give the figures.

The page is `static/`. `app.py` has its routes, `views.py` their replies, and `guard.py` keeps
everybody else out.
"""

from handful.teach.session import Session

__all__ = ["Session"]
