"""The types that hold boxes, objects and masks. They know no file format and no benchmark."""
