"""Measuring detectors: replay, metrics, baselines, the audit and the report."""
