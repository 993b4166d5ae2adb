"""Object storage on S3, Azure and Google Cloud: its options, its credentials and its objects."""
