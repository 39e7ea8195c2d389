<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-isoprobe-run">
    <comment>isoprobe run</comment>
    <sub-class-of type="application/vnd.sqlite3"/>
    <icon name="isoprobe"/>
    <glob pattern="*.isoprobe"/>
    <magic priority="70">
      <match type="string" offset="0" value="SQLite format 3">
        <match type="string" offset="68" value="isop"/>
      </match>
    </magic>
  </mime-type>
</mime-info>
