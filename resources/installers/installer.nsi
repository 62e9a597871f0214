; The Windows installer. scripts/installers/windows.py defines VERSION, FOLDER, ICON and OUTPUT.
!define NAME "ILSVRC Inspector"
!define UNINSTALL_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\ilsvrc-inspector"

Unicode true
; NSIS's own Windows release has only 32-bit stubs. Debian's has both, and 64-bit Wine needs these.
!if /FileExists "${NSISDIR}/Stubs/zlib-amd64-unicode"
  Target amd64-unicode
!endif
; LZMA would save a fifth of the size, for minutes more to build and a slower installation.
SetCompressor zlib
ManifestDPIAware true
RequestExecutionLevel user
Name "${NAME}"
OutFile "${OUTPUT}"
InstallDir "$LOCALAPPDATA\Programs\${NAME}"

!include MUI2.nsh
!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_FINISHPAGE_RUN "$INSTDIR\ilsvrc-inspector.exe"
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; Removes only what was installed, so that anything else kept in the folder survives.
!macro RemoveProgram
  ClearErrors
  Delete "$INSTDIR\ilsvrc-inspector.exe"
  Delete "$INSTDIR\ilsvrc.exe"
  ${If} ${Errors}
    MessageBox MB_ICONSTOP "Close ${NAME}, then try again." /SD IDOK
    Abort
  ${EndIf}
  RMDir /r "$INSTDIR\_internal"
  RMDir /r "$INSTDIR\licences"
  RMDir /r "$INSTDIR\manual"
!macroend

Section
  ; Libraries left by an earlier version could be loaded in place of the new ones.
  ${If} ${FileExists} "$INSTDIR\ilsvrc.exe"
    !insertmacro RemoveProgram
  ${EndIf}
  SetOutPath "$INSTDIR"
  File /r "${FOLDER}\*"
  WriteUninstaller "$INSTDIR\uninstall.exe"
  CreateShortcut "$SMPROGRAMS\${NAME}.lnk" "$INSTDIR\ilsvrc-inspector.exe"

  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayName "${NAME}"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayIcon "$INSTDIR\ilsvrc-inspector.exe"
  WriteRegStr HKCU "${UNINSTALL_KEY}" InstallLocation "$INSTDIR"
  WriteRegStr HKCU "${UNINSTALL_KEY}" UninstallString '"$INSTDIR\uninstall.exe"'
  WriteRegStr HKCU "${UNINSTALL_KEY}" QuietUninstallString '"$INSTDIR\uninstall.exe" /S'
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoModify 1
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoRepair 1
SectionEnd

Section Uninstall
  !insertmacro RemoveProgram
  Delete "$SMPROGRAMS\${NAME}.lnk"
  Delete "$INSTDIR\uninstall.exe"
  RMDir "$INSTDIR"
  DeleteRegKey HKCU "${UNINSTALL_KEY}"
SectionEnd
