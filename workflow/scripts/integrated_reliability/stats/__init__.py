"""The statistics: arrays in, arrays out. Nothing here knows of files, configs or tables."""
