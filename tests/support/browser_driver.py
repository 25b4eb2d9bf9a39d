"""Drives the opening screen and the choice dialogs of a ViewerDriver."""


async def wait_for_text(driver, *texts):
    await driver.wait_until(lambda: all(text in driver.text for text in texts))


async def wait_for_summaries(driver):
    screen = driver.app.screen
    await driver.wait_until(lambda: screen.table.entries and all(w.is_finished for w in driver.app.workers))


async def select_entry(driver, label):
    """Move the cursor to the first entry whose label starts with `label`."""
    table = driver.app.screen.table

    def find_indices():
        return [index for index, entry in enumerate(table.entries) if entry.label.strip().startswith(label)]

    await driver.wait_until(find_indices)
    table.action_move_cursor(find_indices()[0] - table.cursor_index)
    await driver.wait_until_idle()


async def choose_option(driver, label):
    """Select the first choice of the open dialog whose label starts with `label`."""

    def find_indices():
        choices = getattr(driver.app.screen, "choices", [])
        return [index for index, choice in enumerate(choices) if choice.label.startswith(label)]

    await driver.wait_until(lambda: find_indices() and driver.app.screen.query("OptionList"))
    option_list = driver.app.screen.query_one("OptionList")
    option_list.highlighted = option_list.get_option_index(str(find_indices()[0]))
    await driver.press_keys("enter")
