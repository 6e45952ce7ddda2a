"""Pictures, video, streams and drawing."""
