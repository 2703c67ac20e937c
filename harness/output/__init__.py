"""Turns results into text, tables, figures and pages.

Every format escapes the text that came from a user, such as a column's name, so that it never acts as markup.
"""
