"""Read users' tables from CSV, Excel, JSON and zip files, and write tables for spreadsheets."""
