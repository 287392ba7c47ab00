"""What PDFs and pictures share: characters with places, which become text and are painted over.

glyphs (from a PDF, or `ocr`) -> `lines` -> `text`, with `tables` -> Document -> `marks` to paint
"""
