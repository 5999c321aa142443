from memlaw_frames.answers import Panel, model_of
from memlaw_frames.forecasts import COLUMNS, forecast_frame, forecasts_as_given
from memlaw_frames.matching import listed
from memlaw_frames.roles import FrameError, oldest_first
from memlaw_frames.series import TimeSeries, panel, single, unpacked

__all__ = [
    "COLUMNS",
    "FrameError",
    "Panel",
    "TimeSeries",
    "forecast_frame",
    "forecasts_as_given",
    "listed",
    "model_of",
    "oldest_first",
    "panel",
    "single",
    "unpacked",
]
