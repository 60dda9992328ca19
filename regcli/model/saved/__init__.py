"""MODEL.json. docs/model-file.md describes the format, and every version of it must open for ever."""
