"""What users do to data before a fit: seasons, anomalies, regions, area means and inspection."""
