from pathlib import Path

from stand_ins import LABELS

from handful import RemoteModel
from handful.teach import Session


def test_a_session_learns_through_a_server(handful, llama):
    settings = {"model": RemoteModel(llama), "calibration": "guided:encoder=none"}
    session = Session(Path("in.csv"), examples=[Path("examples.csv")], settings=settings)
    try:
        while session.worker.step():
            pass
        assert set(session.worker.fit.classes) == set(LABELS) and session.to_teach()
    finally:
        session.close()
