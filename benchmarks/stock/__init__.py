"""The baseline for pages: Django as `startproject` sets it up, on Warmgate's tables and indexes."""
