"""Files, frames and downloads, read into checked panels."""
