"""Reads conversations from Google Cloud's services. Their client libraries are optional, and are imported on use."""
