"""Time: dates, calendars, steps, periods and seasons."""
