"""A small model run in process on CTranslate2, with no key and no PyTorch."""
