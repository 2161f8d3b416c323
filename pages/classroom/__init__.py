"""A live class: the lecturer's board and each student's seat."""
