; The Windows installer, for one user. installer_windows.py defines the names in capitals.
; With /S it is silent, and exits with 3 if Tillerman is running.

Target amd64-unicode
SetCompressor zlib
SetCompress ${COMPRESS}
RequestExecutionLevel user
ManifestDPIAware true
Name "Tillerman"
OutFile "${TARGET}"
BrandingText "Tillerman ${VERSION}"

VIProductVersion "${VERSION}.0"
VIAddVersionKey ProductName "Tillerman"
VIAddVersionKey FileDescription "Tillerman setup"
VIAddVersionKey FileVersion "${VERSION}"
VIAddVersionKey LegalCopyright "MIT licence"

!include MUI2.nsh
!include WinVer.nsh
!include Win\COM.nsh
!include Win\Propkey.nsh

!define APP "$INSTDIR\app"
!define START "-I -m tillerman_desktop"
!define SHORTCUT "$SMPROGRAMS\Tillerman.lnk"
!define IDENTITY "app.tillerman.Tillerman" ; The window gives the taskbar the same.
!define ENTRY "Software\Microsoft\Windows\CurrentVersion\Uninstall\Tillerman"

!define MUI_ICON "${PAYLOAD}/tillerman.ico"
!define MUI_UNICON "${PAYLOAD}/tillerman.ico"
!define MUI_WELCOMEFINISHPAGE_BITMAP "${PANEL}"
!define MUI_WELCOMEFINISHPAGE_BITMAP_STRETCH NoStretchNoCrop ; Stretching frays its edges.
!define MUI_WELCOMEPAGE_TEXT "This installs Tillerman ${VERSION} for you alone.$\n$\nIf you have an earlier version, it is replaced. Your chats and settings are kept."
!define MUI_FINISHPAGE_RUN
!define MUI_FINISHPAGE_RUN_FUNCTION Start
!define MUI_UNCONFIRMPAGE_TEXT_TOP "This removes Tillerman. Your chats and settings are kept."
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; Whole folders are removed below, so the place is never the user's choice.
!macro FixPlace
  StrCpy $INSTDIR "$LOCALAPPDATA\Programs\Tillerman"
!macroend

; Windows lets nobody write to a library that is loaded. A check for due routines loads it for a
; moment each minute, so this waits a little before it says anything.
!macro WaitUntilClosed
  StrCpy $1 0
  ${DoWhile} ${FileExists} "${APP}\python31?.dll"
    FindFirst $2 $3 "${APP}\python31?.dll"
    FindClose $2
    ClearErrors
    FileOpen $0 "${APP}\$3" a
    ${IfNot} ${Errors}
      FileClose $0
      ${Break}
    ${EndIf}
    IntOp $1 $1 + 1
    ${If} $1 < 10
      Sleep 500
    ${ElseIf} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "Tillerman is running. Quit it, or wait until its routine has ended, and choose Retry." /SD IDCANCEL IDCANCEL`
      SetErrorLevel 3
      Quit
    ${EndIf}
  ${Loop}
!macroend

!macro Python arguments
  nsExec::ExecToLog '"${APP}\python.exe" ${arguments}'
  Pop $0
!macroend

!macro ChangePath action
  !insertmacro Python '-I "${APP}\windows_path.py" ${action} "${APP}\command"'
  SendMessage ${HWND_BROADCAST} ${WM_SETTINGCHANGE} 0 "STR:Environment" /TIMEOUT=1000
!macroend

Function .onInit
  ${IfNot} ${AtLeastWin10}
    MessageBox MB_ICONSTOP "Tillerman needs Windows 10 or later." /SD IDOK
    Abort
  ${EndIf}
  !insertmacro FixPlace
FunctionEnd

Function un.onInit
  !insertmacro FixPlace
FunctionEnd

Function Start
  SetOutPath "$PROFILE"
  Exec '"${APP}\pythonw.exe" ${START}'
FunctionEnd

; With the window's identity on the shortcut, pinning the window pins Tillerman and not Python.
Function MakeShortcut
  SetOutPath "$PROFILE"
  CreateShortcut "${SHORTCUT}" "${APP}\pythonw.exe" "${START}" "${APP}\tillerman.ico"
  !insertmacro ComHlpr_CreateInProcInstance ${CLSID_ShellLink} ${IID_IPersistFile} r0 ""
  ${If} $0 P<> 0
    ${IPersistFile::Load} $0 '("${SHORTCUT}", 2).r4' ; 2 is to read and write.
    ${IUnknown::QueryInterface} $0 '("${IID_IPropertyStore}", .r1)'
    ${If} $4 = 0
    ${AndIf} $1 P<> 0
      System::Call '*${SYSSTRUCT_PROPERTYKEY}(${PKEY_AppUserModel_ID})p.r2'
      System::Call '*(&w64 "${IDENTITY}")p.r4'
      System::Call '*${SYSSTRUCT_PROPVARIANT}(${VT_LPWSTR},,p r4)p.r3'
      ${IPropertyStore::SetValue} $1 '($2, $3)'
      ${IPropertyStore::Commit} $1 ""
      ${IPersistFile::Save} $0 '("${SHORTCUT}", 1)'
      System::Free $2
      System::Free $3
      System::Free $4
      ${IUnknown::Release} $1 ""
    ${EndIf}
    ${IUnknown::Release} $0 ""
  ${EndIf}
FunctionEnd

; Moves a folder. A virus scanner may hold new files for a while, so it tries for a minute.
!macro Move from to
  ${For} $1 1 60
    ClearErrors
    Rename "${from}" "${to}"
    ${IfNot} ${Errors}
      ${Break}
    ${EndIf}
    Sleep 1000
  ${Next}
!macroend

Section
  !insertmacro WaitUntilClosed
  ; The new version is unpacked beside the old, which stays whole if that fails.
  SetDetailsPrint textonly
  RMDir /r "$INSTDIR\new"
  RMDir /r "$INSTDIR\old"
  SetOutPath "$INSTDIR\new"
  File /r "${PAYLOAD}/*"
  SetOutPath "$INSTDIR"
  SetDetailsPrint both
  !insertmacro WaitUntilClosed
  ${If} ${FileExists} "${APP}\*.*"
    !insertmacro Move "${APP}" "$INSTDIR\old"
  ${EndIf}
  ${IfNot} ${FileExists} "${APP}\*.*"
    !insertmacro Move "$INSTDIR\new" "${APP}"
  ${EndIf}
  ${If} ${FileExists} "$INSTDIR\new\*.*"
    Rename "$INSTDIR\old" "${APP}"
    RMDir /r "$INSTDIR\new"
    MessageBox MB_ICONSTOP "Another program is using files in $INSTDIR. Close it, and install again. Nothing was changed." /SD IDOK
    Abort
  ${EndIf}
  SetDetailsPrint textonly
  RMDir /r "$INSTDIR\old"
  SetDetailsPrint both

  WriteUninstaller "$INSTDIR\uninstall.exe"
  WriteRegStr HKCU "${ENTRY}" DisplayName "Tillerman"
  WriteRegStr HKCU "${ENTRY}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${ENTRY}" DisplayIcon "${APP}\tillerman.ico"
  WriteRegStr HKCU "${ENTRY}" Publisher "The Tillerman authors"
  WriteRegStr HKCU "${ENTRY}" InstallLocation "$INSTDIR"
  WriteRegStr HKCU "${ENTRY}" UninstallString '"$INSTDIR\uninstall.exe"'
  WriteRegStr HKCU "${ENTRY}" QuietUninstallString '"$INSTDIR\uninstall.exe" /S'
  WriteRegDWORD HKCU "${ENTRY}" EstimatedSize ${SIZE}
  WriteRegDWORD HKCU "${ENTRY}" NoModify 1
  WriteRegDWORD HKCU "${ENTRY}" NoRepair 1
  !insertmacro ChangePath add
  Call MakeShortcut
SectionEnd

Section Uninstall
  !insertmacro WaitUntilClosed
  !insertmacro Python "${START} routines when-closed off"
  ${If} $0 != 0
    MessageBox MB_ICONEXCLAMATION "Tillerman's scheduled task could not be removed. If Task Scheduler lists one that begins with tillerman-routines, delete it there." /SD IDOK
  ${EndIf}
  !insertmacro ChangePath remove
  !insertmacro WaitUntilClosed
  Delete "${SHORTCUT}"
  DeleteRegKey HKCU "${ENTRY}"
  SetOutPath "$TEMP"
  SetDetailsPrint textonly
  RMDir /r "${APP}"
  RMDir /r "$INSTDIR\new"
  RMDir /r "$INSTDIR\old"
  Delete "$INSTDIR\uninstall.exe"
  RMDir "$INSTDIR"
SectionEnd
