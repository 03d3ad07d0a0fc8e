"""Sizes and times in words, as coarse as an estimate deserves."""


def in_bytes(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{max(1, round(size / 1e6))} MB"


def in_time(seconds: float) -> str:
    if seconds < 90:
        return "a minute"
    if seconds < 90 * 60:
        return f"{round(seconds / 60)} minutes"
    return (
        f"{round(seconds / 3600)} hours"
        if seconds < 48 * 3600
        else f"{round(seconds / 86400)} days"
    )
