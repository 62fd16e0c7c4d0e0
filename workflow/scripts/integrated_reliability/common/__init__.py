"""What all parts share: option schemas, progress, file hashes, paths, job sizes and findings."""
