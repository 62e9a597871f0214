"""Bytes to columns: text tables, MATLAB files, XML, images, video, folders and archives."""
